// Prints what ktx-parse reads from a KTX2 file, with the texels of every level as base64.
import { readFile } from "node:fs/promises";
import { read } from "ktx-parse";

const { levels, dataFormatDescriptor, ...header } = read(new Uint8Array(await readFile(process.argv[2])));
const texels = levels.map(({ levelData }) => Buffer.from(levelData).toString("base64"));
console.log(JSON.stringify({ ...header, descriptor: dataFormatDescriptor[0], levels: texels }));
