/** ESLint rules that keep the workspaces in `packages/` apart. */
import { readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

const PACKAGES = fileURLToPath(new URL("../packages", import.meta.url));

const workspaceOf = (path) => relative(PACKAGES, path).split(sep)[0];

/** Tells what is wrong with an import in `file`, if anything is. */
function problemWith(node, file) {
  const specifier = node.source.value;
  if (specifier.startsWith("node:")) return undefined;
  const workspace = workspaceOf(file);
  if (specifier.startsWith(".")) {
    const staysInside = workspaceOf(resolve(dirname(file), specifier)) === workspace;
    return staysInside ? undefined : "Import another workspace through its entry point.";
  }
  const manifest = JSON.parse(readFileSync(join(PACKAGES, workspace, "package.json"), "utf8"));
  const { imports, dependencies, optionalDependencies, devDependencies } = manifest;
  // The published package has the aliases, but no package named after a workspace.
  if (specifier.startsWith("@varve/")) return "Import a workspace by its alias, such as #errors.";
  const isIn = (listed = {}) =>
    Object.keys(listed)
      .map((name) => name.replace(/\/\*$/, ""))
      .some((name) => specifier === name || specifier.startsWith(`${name}/`));
  const isType = node.importKind === "type" || node.exportKind === "type";
  if (isIn(imports) || isIn(dependencies) || (isType && isIn(devDependencies))) return undefined;
  if (!isIn(optionalDependencies))
    return `packages/${workspace}/package.json does not list ${specifier}.`;
  if (isType || isAwaitedInTry(node)) return undefined;
  return "Load an optional package with `await import()` in a try block, or a lean install cannot be bundled.";
}

function isAwaitedInTry(node) {
  if (node.parent.type !== "AwaitExpression") return false;
  for (let inner = node; inner.parent && !inner.type.includes("Function"); inner = inner.parent) {
    if (inner.parent.type === "TryStatement" && inner.parent.block === inner) return true;
  }
  return false;
}

/** A workspace imports only its own files and what its package.json lists. */
const declaredImports = {
  create(context) {
    const check = (node) => {
      const { source } = node;
      const message = typeof source?.value === "string" && problemWith(node, context.filename);
      if (message) context.report({ node: source, message });
    };
    return {
      "ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration": check,
    };
  },
};

/** Members marked `@internal` are left out of the published types, but the source still has them. */
const noInternalMembers = {
  create(context) {
    const services = context.sourceCode.parserServices;
    const check = (object, property) => {
      const member = services
        .getTypeAtLocation(object)
        .getNonNullableType()
        .getProperty(property.name);
      if (member?.getJsDocTags().some(({ name }) => name === "internal")) {
        context.report({ node: property, message: `${property.name} is not in the public API.` });
      }
    };
    return {
      "MemberExpression[computed=false]": (node) => check(node.object, node.property),
      "ObjectPattern > Property[computed=false][key.type=Identifier]": (node) =>
        check(node.parent, node.key),
    };
  },
};

export default {
  rules: { "declared-imports": declaredImports, "no-internal-members": noInternalMembers },
};
