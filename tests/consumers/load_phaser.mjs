// Prints the frames that Phaser's own parsers make of a JSON hash or a multiatlas.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

// By path, because the whole of Phaser needs a browser.
const require = createRequire(import.meta.url);
const phaser = (file) => require(join(import.meta.dirname, "../../node_modules/phaser/src/textures", file));
const Frame = phaser("Frame.js");

const path = process.argv[2];
const data = JSON.parse(readFileSync(path, "utf8"));
const made = [];
const texture = {
  customData: {},
  source: (data.textures ?? [data.meta]).map(({ image }) => {
    const png = readFileSync(join(dirname(path), image));
    return { image: join(dirname(path), image), width: png.readUInt32BE(16), height: png.readUInt32BE(20) };
  }),
  add(...details) {
    made.push(new Frame(this, ...details));
    return made.at(-1);
  },
};
if (data.textures) data.textures.forEach((page, index) => phaser("parsers/JSONArray.js")(texture, index, page));
else phaser("parsers/JSONHash.js")(texture, 0, data);

const frames = {};
for (const frame of made.filter(({ name }) => name !== "__BASE")) {
  const { x, y, w, h } = frame.data.scale9Borders;
  frames[frame.name] = {
    image: frame.source.image,
    rect: [frame.cutX, frame.cutY, frame.cutWidth, frame.cutHeight],
    offset: [frame.x, frame.y],
    size: [frame.realWidth, frame.realHeight],
    origin: frame.customPivot ? [frame.pivotX * frame.realWidth, frame.pivotY * frame.realHeight] : undefined,
    borders: frame.scale9 ? [x, y, frame.width - x - w, frame.height - y - h] : undefined,
  };
}
const played = Object.entries((texture.customData.meta ?? data.meta).animations ?? {});
console.log(JSON.stringify({ frames, animations: Object.fromEntries(played.map(([name, one]) => [name, one.frames])) }));
