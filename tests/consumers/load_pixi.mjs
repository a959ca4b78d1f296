// Prints the textures and animations that PixiJS's own asset parser makes of a sheet and the pages it links to.
import { readFileSync } from "node:fs";

globalThis.navigator ??= { userAgent: "" };
const { spritesheetAsset, Texture, TextureSource } = await import("pixi.js");

// Stands in for fetching and for the GPU. Of an image, only its size is needed.
const loader = {
  async load(request) {
    if (Array.isArray(request)) {
      const { src } = request[0];
      const png = readFileSync(src);
      const source = new TextureSource({ width: png.readUInt32BE(16), height: png.readUInt32BE(20), label: src });
      return { [src]: new Texture({ source }) };
    }
    const data = JSON.parse(readFileSync(request.src, "utf8"));
    if (!(await spritesheetAsset.loader.testParse(data, request))) throw new Error(`Not a sheet: ${request.src}`);
    return spritesheetAsset.loader.parse(data, request, loader);
  },
};

const first = await loader.load({ src: process.argv[2] });
const frames = {};
const animations = {};
for (const sheet of [first, ...first.linkedSheets]) {
  for (const [name, { source, frame, orig, trim, defaultAnchor, defaultBorders }] of Object.entries(sheet.textures)) {
    frames[name] = {
      image: source.label,
      rect: [frame.x, frame.y, frame.width, frame.height],
      offset: trim ? [trim.x, trim.y] : [0, 0],
      size: [orig.width, orig.height],
      origin: defaultAnchor && [defaultAnchor.x * orig.width, defaultAnchor.y * orig.height],
      borders: defaultBorders && ["left", "top", "right", "bottom"].map((side) => defaultBorders[side]),
    };
  }
  for (const [name, textures] of Object.entries(sheet.animations)) animations[name] = textures.map((t) => t.label);
}
console.log(JSON.stringify({ frames, animations }));
