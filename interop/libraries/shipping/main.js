import { exercise } from "./service.js";

const [folder, servers] = process.argv.slice(2);
void exercise(folder, JSON.parse(servers)).then((report) => console.log(JSON.stringify(report)));
