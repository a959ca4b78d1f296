// Reads an FBX file with three.js, which shares no code with Blender, and prints its nodes and clips.
import { readFileSync } from "node:fs";
import { Box3, LoadingManager, Texture } from "three";
import { FBXLoader } from "three/addons/loaders/FBXLoader.js";

console.warn = () => {};
globalThis.window = globalThis;
const manager = new LoadingManager();
const images = { path: "", setPath() {}, load: (name) => Object.assign(new Texture(), { userData: { name } }) };
manager.addHandler(/./, images);
const scene = new FBXLoader(manager).parse(new Uint8Array(readFileSync(process.argv[2])).buffer, "");
scene.updateMatrixWorld(true);

const nodes = {};
scene.traverse((node) => {
  const box = node.isMesh && new Box3().setFromObject(node);
  nodes[node.name] = {
    type: node.type,
    parent: node.parent?.name,
    scale: node.scale.toArray(),
    box: box && [...box.min, ...box.max],
    morphs: Object.keys(node.morphTargetDictionary ?? {}),
    materials: [node.material ?? []].flat().map((material) => material.name),
    weights: node.isSkinnedMesh && [...node.geometry.attributes.skinWeight.array].filter((_, at) => at % 4 == 0),
  };
});
const clips = scene.animations.map(({ name, duration, tracks }) => {
  const ends = tracks.map((track) => [track.name, [...track.values.slice(-track.getValueSize())]]);
  return [name, { duration, ends: Object.fromEntries(ends) }];
});
console.log(JSON.stringify({ nodes, clips: Object.fromEntries(clips) }));
