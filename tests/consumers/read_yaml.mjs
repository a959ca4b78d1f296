// Prints YAML files as a JSON list. Unity's ids have more digits than a JavaScript number, so those become text.
import { readFileSync } from "node:fs";
import { parse } from "yaml";

const files = process.argv.slice(2).map((path) => parse(readFileSync(path, "utf8"), { intAsBigInt: true }));
const plain = (big) => (Number.isSafeInteger(Number(big)) ? Number(big) : String(big));
console.log(JSON.stringify(files, (_, value) => (typeof value === "bigint" ? plain(value) : value)));
