// Prints what Khronos's validator says about some .glb or .gltf files.
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import validator from "gltf-validator";

const all = { numErrors: 0, numWarnings: 0, messages: [] };
for (const path of process.argv.slice(2)) {
  const { issues } = await validator.validateBytes(new Uint8Array(await readFile(path)), {
    externalResourceFunction: async (uri) => new Uint8Array(await readFile(join(dirname(path), decodeURIComponent(uri)))),
  });
  all.numErrors += issues.numErrors;
  all.numWarnings += issues.numWarnings;
  all.messages.push(...issues.messages.map((message) => ({ path, ...message })));
}
console.log(JSON.stringify(all));
