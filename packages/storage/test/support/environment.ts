import { afterEach, beforeEach } from "@jest/globals";

/** Each test starts with no cloud credentials in the environment, and may set its own. */
export function isolateEnvironment() {
  const isCloud = (name: string) =>
    /^(AWS|AZURE|GOOGLE|GCLOUD|STORAGE_EMULATOR|OSS|ALIBABA|HADOOP|WEBHDFS)_/.test(name);
  const original = Object.entries(process.env).filter(([name]) => isCloud(name));
  const clear = () => {
    for (const name of Object.keys(process.env).filter(isCloud)) delete process.env[name];
  };
  beforeEach(() => {
    clear();
    process.env.AWS_EC2_METADATA_DISABLED = "true";
  });
  afterEach(() => {
    clear();
    Object.assign(process.env, Object.fromEntries(original));
  });
}
