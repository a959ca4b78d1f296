// Unity, Built-in Render Pipeline: draws a mesh from the arrays that Atlas builds. Assign the grid images.
Shader "Atlas/Array"
{
    Properties
    {
        [NoScaleOffset] _BaseColorArray ("Base Color", 2DArray) = "" {}
        [NoScaleOffset] _NormalArray ("Normal", 2DArray) = "" {}
        [NoScaleOffset] _OrmArray ("Occlusion, Roughness, Metallic", 2DArray) = "" {}
        [NoScaleOffset] _EmissionArray ("Emission", 2DArray) = "" {}
        _EmissionScale ("Emission Scale (from the manifest)", Float) = 0
        _BlendSlice ("Blend Slice", Float) = 0
        _Blend ("Blend", Range(0, 1)) = 0
        [ToggleUI] _ShowSliceId ("Show Slice Id", Float) = 0
    }
    SubShader
    {
        Tags { "RenderType" = "TransparentCutout" "Queue" = "AlphaTest" }
        // A surface shader cannot interpolate flat. This pass is lit by the main light and the ambient probe.
        Pass
        {
            Tags { "LightMode" = "ForwardBase" }
            CGPROGRAM
            #pragma vertex vert
            #pragma fragment frag
            #pragma target 3.5
            #pragma require 2darray
            #include "UnityCG.cginc"
            #include "UnityPBSLighting.cginc"

            UNITY_DECLARE_TEX2DARRAY(_BaseColorArray);
            UNITY_DECLARE_TEX2DARRAY(_NormalArray);
            UNITY_DECLARE_TEX2DARRAY(_OrmArray);
            UNITY_DECLARE_TEX2DARRAY(_EmissionArray);
            float _EmissionScale, _BlendSlice, _Blend, _ShowSliceId;

            struct Varyings
            {
                float4 position : SV_POSITION;
                float2 uv : TEXCOORD0;
                // Flat, or a triangle would pass through the slices between its corners.
                nointerpolation float slice : TEXCOORD1;
                float3 normal : TEXCOORD2;
                float4 tangent : TEXCOORD3;
                float3 toCamera : TEXCOORD4;
            };

            Varyings vert(appdata_full v)
            {
                Varyings o;
                o.position = UnityObjectToClipPos(v.vertex);
                o.uv = v.texcoord.xy;
                o.slice = round(v.texcoord2.x);
                o.normal = UnityObjectToWorldNormal(v.normal);
                o.tangent = float4(UnityObjectToWorldDir(v.tangent.xyz), v.tangent.w * unity_WorldTransformParams.w);
                o.toCamera = WorldSpaceViewDir(v.vertex);
                return o;
            }

            // Mixing slopes keeps the relief that mixing vectors would flatten.
            float2 Slope(float4 texel)
            {
                float2 xy = texel.xy * 2 - 1;
                return xy / sqrt(max(1 - dot(xy, xy), 1e-4));
            }

            #define BLENDED(map) lerp(UNITY_SAMPLE_TEX2DARRAY(map, own), UNITY_SAMPLE_TEX2DARRAY(map, other), _Blend)

            half4 frag(Varyings i) : SV_Target
            {
                if (_ShowSliceId > 0)
                    return half4(frac((i.slice + 1) * float3(0.618, 0.414, 0.732)), 1);
                float3 own = float3(i.uv, i.slice), other = float3(i.uv, round(_BlendSlice));
                half4 color = BLENDED(_BaseColorArray), orm = BLENDED(_OrmArray);
                clip(color.a - 0.5);
                float2 slope = lerp(Slope(UNITY_SAMPLE_TEX2DARRAY(_NormalArray, own)),
                                    Slope(UNITY_SAMPLE_TEX2DARRAY(_NormalArray, other)), _Blend);
                float3 bitangent = cross(i.normal, i.tangent.xyz) * i.tangent.w;
                float3 normal = normalize(slope.x * i.tangent.xyz + slope.y * bitangent + i.normal);

                half3 specular;
                half oneMinusReflectivity;
                half3 diffuse = DiffuseAndSpecularFromMetallic(color.rgb, orm.b, specular, oneMinusReflectivity);
                UnityLight light = (UnityLight)0;
                light.color = _LightColor0.rgb;
                light.dir = _WorldSpaceLightPos0.xyz;
                UnityIndirect ambient;
                ambient.diffuse = ambient.specular = ShadeSH9(half4(normal, 1)) * orm.r;
                half4 lit = UNITY_BRDF_PBS(diffuse, specular, oneMinusReflectivity, 1 - orm.g, normal,
                                           normalize(i.toCamera), light, ambient);
                return half4(lit.rgb + BLENDED(_EmissionArray).rgb * _EmissionScale, 1);
            }
            ENDCG
        }
    }
    Fallback "Diffuse"
}
