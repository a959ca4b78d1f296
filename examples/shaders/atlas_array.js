// three.js: draws a glTF model from the arrays that Atlas builds.
//
//   const material = await loadArrayMaterial("level.json");
//   gltf.scene.traverse((object) => { if (object.isMesh) object.material = material; });
import * as THREE from "three";
import { read } from "three/addons/libs/ktx-parse.module.js";

const WRAPS = { repeat: THREE.RepeatWrapping, extend: THREE.ClampToEdgeWrapping, mirror: THREE.MirroredRepeatWrapping };

async function fetched(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status}`);
  return response;
}

// KTX2Loader makes a 2D texture of an uncompressed array, and DataArrayTexture takes no stored mips.
async function loadArray(url, map, wrap) {
  const file = read(new Uint8Array(await (await fetched(url)).arrayBuffer()));
  const mipmaps = file.levels.map(({ levelData }, level) => ({
    data: levelData,
    width: Math.max(1, file.pixelWidth >> level),
    height: Math.max(1, file.pixelHeight >> level),
  }));
  const texture = new THREE.CompressedArrayTexture(
    mipmaps, file.pixelWidth, file.pixelHeight, file.layerCount, THREE.RGBAFormat, THREE.UnsignedByteType,
  );
  texture.colorSpace = map.color_space === "srgb" ? THREE.SRGBColorSpace : THREE.NoColorSpace;
  texture.magFilter = map.filter === "nearest" ? THREE.NearestFilter : THREE.LinearFilter;
  texture.minFilter = THREE.LinearMipmapLinearFilter;
  [texture.wrapS, texture.wrapT] = wrap.map((mode) => WRAPS[mode]);
  texture.needsUpdate = true;
  return texture;
}

const VARYINGS = `
  varying vec2 vArrayUv;
  flat varying float vSlice; // Flat, or a triangle would pass through the slices between its corners.
`;

const SAMPLING = `
  uniform highp sampler2DArray basecolorArray, normalArray, ormArray, emissionArray;
  uniform vec3 basecolorScale, emissionScale;
  uniform float blendSlice, blend;
  uniform bool showSliceId;

  vec4 blended(highp sampler2DArray map) {
    return mix(texture(map, vec3(vArrayUv, vSlice)), texture(map, vec3(vArrayUv, blendSlice)), blend);
  }

  vec2 slopeOf(float slice) {
    vec3 n = texture(normalArray, vec3(vArrayUv, slice)).xyz * 2.0 - 1.0;
    return n.xy / max(n.z, 0.01);
  }

  // Mixing slopes keeps the relief that mixing vectors would flatten.
  vec3 blendedNormal(vec3 normal, vec3 position) {
    vec2 slope = mix(slopeOf(vSlice), slopeOf(blendSlice), blend), du = dFdx(vArrayUv), dv = dFdy(vArrayUv);
    vec3 acrossX = cross(dFdy(position), normal), acrossY = cross(normal, dFdx(position));
    vec3 tangent = acrossX * du.x + acrossY * dv.x, down = acrossX * du.y + acrossY * dv.y; // glTF's V points down.
    float scale = inversesqrt(max(max(dot(tangent, tangent), dot(down, down)), 1e-30));
    return normalize(normal + (slope.x * tangent - slope.y * down) * scale * (gl_FrontFacing ? 1.0 : -1.0));
  }
`;

const AFTER_CHUNK = {
  common: VARYINGS + SAMPLING,
  map_fragment: "diffuseColor *= blended(basecolorArray) * vec4(basecolorScale, 1.0);",
  metalnessmap_fragment: "vec4 orm = blended(ormArray); roughnessFactor = orm.g; metalnessFactor = orm.b;",
  normal_fragment_maps: "normal = blendedNormal(normal, -vViewPosition);",
  emissivemap_fragment: "totalEmissiveRadiance = blended(emissionArray).rgb * emissionScale;",
  aomap_fragment: "reflectedLight.indirectDiffuse *= orm.r;",
  dithering_fragment: "if (showSliceId) gl_FragColor = vec4(fract((vSlice + 1.0) * vec3(0.618, 0.414, 0.732)), 1.0);",
};

// `array` counts the manifest's contracts. Set blendSlice, blend and showSliceId in material.userData.uniforms.
export async function loadArrayMaterial(manifestUrl, array = 0) {
  const base = new URL(manifestUrl, location.href);
  const manifest = await (await fetched(base)).json();
  const { maps, wrap } = manifest.contracts[array];
  const uniforms = { blendSlice: { value: 0 }, blend: { value: 0 }, showSliceId: { value: false } };
  for (const name of ["basecolor", "normal", "orm", "emission"]) {
    const map = maps[name];
    const texture = map ? await loadArray(new URL(encodeURIComponent(map.files.ktx2), base), map, wrap) : null;
    uniforms[`${name}Array`] = { value: texture };
    uniforms[`${name}Scale`] = { value: new THREE.Vector3(...(map?.scale ?? [0, 0, 0])) };
  }
  // GLTFLoader's names for the UV sets.
  const uvSet = manifest.slice_uv_set ?? 2, attribute = uvSet < 4 ? `uv${uvSet}` : `texcoord_${uvSet}`;
  const material = new THREE.MeshStandardMaterial({ alphaTest: 0.5 });
  material.userData.uniforms = uniforms;
  material.customProgramCacheKey = () => `atlas array ${attribute}`;
  material.onBeforeCompile = (shader) => {
    Object.assign(shader.uniforms, uniforms);
    shader.vertexShader = shader.vertexShader
      .replace("#include <common>", `$&\nattribute vec2 ${attribute};${VARYINGS}`)
      .replace("#include <uv_vertex>", `$&\nvArrayUv = uv; vSlice = round(${attribute}.x);`);
    for (const [chunk, code] of Object.entries(AFTER_CHUNK)) {
      shader.fragmentShader = shader.fragmentShader.replace(`#include <${chunk}>`, `$&\n${code}`);
    }
  };
  return material;
}
