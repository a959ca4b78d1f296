// Godot 4: draws a mesh from the arrays that Atlas builds. Put it in a ShaderMaterial and assign the grid images.
shader_type spatial;

uniform sampler2DArray basecolor_array : source_color, filter_linear_mipmap_anisotropic, repeat_enable;
uniform sampler2DArray normal_array : filter_linear_mipmap_anisotropic, repeat_enable;
uniform sampler2DArray orm_array : filter_linear_mipmap_anisotropic, repeat_enable;
uniform sampler2DArray emission_array : source_color, filter_linear_mipmap_anisotropic, repeat_enable;
// The emission map's "scale" in the manifest. Leave it at 0 if there is no such map.
uniform float emission_scale = 0.0;
uniform int blend_slice = 0;
uniform float blend : hint_range(0.0, 1.0) = 0.0;
uniform bool show_slice_id = false;

// Flat, or a triangle would pass through the slices between its corners.
varying flat float slice;

vec4 blended(vec4 own, vec4 other) {
	return mix(own, other, blend);
}

// Mixing slopes keeps the relief that mixing vectors would flatten.
vec3 blended_normal(vec2 own, vec2 other) {
	vec2 a = own * 2.0 - 1.0;
	vec2 b = other * 2.0 - 1.0;
	vec2 slope = mix(a / sqrt(max(1.0 - dot(a, a), 1e-4)), b / sqrt(max(1.0 - dot(b, b), 1e-4)), blend);
	return normalize(vec3(slope, 1.0));
}

void vertex() {
	// Godot imports the third UV set as CUSTOM0.xy.
	slice = round(CUSTOM0.x);
}

void fragment() {
	vec3 own = vec3(UV, slice);
	vec3 other = vec3(UV, float(blend_slice));
	vec4 color = blended(texture(basecolor_array, own), texture(basecolor_array, other));
	vec4 orm = blended(texture(orm_array, own), texture(orm_array, other));
	ALBEDO = show_slice_id ? fract((slice + 1.0) * vec3(0.618, 0.414, 0.732)) : color.rgb;
	ALPHA = color.a;
	ALPHA_SCISSOR_THRESHOLD = 0.5;
	AO = orm.r;
	ROUGHNESS = orm.g;
	METALLIC = orm.b;
	NORMAL_MAP = blended_normal(texture(normal_array, own).xy, texture(normal_array, other).xy) * 0.5 + 0.5;
	EMISSION = blended(texture(emission_array, own), texture(emission_array, other)).rgb * emission_scale;
}
