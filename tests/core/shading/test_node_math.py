"""The numpy paths against Cycles: one node at a time, and in random graphs."""

import random
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
import support as s

from atlas_addon.core.paint.sampling import Window
from atlas_addon.core.paint.texels import load_pictures, value_strips
from atlas_addon.core.shading.dependence import Dependence, UvNames
from atlas_addon.core.shading.lowering import Lowering
from atlas_addon.scene.images.library import ImageLibrary, read_pixels
from atlas_addon.scene.nodes.walker import Walker

pytestmark = pytest.mark.usefixtures("blank")
SIDE = 16

BLENDS = [item.identifier for item in bpy.types.ShaderNodeMix.bl_rna.properties["blend_type"].enum_items]
BAKED_MATH = {"INVERSE_SQRT", "SMOOTH_MIN", "SMOOTH_MAX", "ARCSINE", "ARCCOSINE"}
MATH = [
    i.identifier
    for i in bpy.types.ShaderNodeMath.bl_rna.properties["operation"].enum_items
    if i.identifier not in BAKED_MATH
]


def ramp(m, factor, interpolation="LINEAR", color_mode="RGB", out="Color"):
    result = m.node("ValToRGB", {"Fac": factor}, out=out)
    stops = result.node.color_ramp
    stops.color_mode, stops.interpolation = color_mode, interpolation
    stops.elements[0].position, stops.elements[0].color = 0.125, (0.1, 0.3, 0.9, 0.2)
    stops.elements.new(0.625).color = (0.9, 0.2, 0.1, 0.7)
    return result


def curves(m, kind, source, factor):
    result = m.node(kind)
    m.builder.feed(result.node.inputs[0], factor)
    m.builder.feed(result.node.inputs[1], source)
    for number, curve in enumerate(result.node.mapping.curves):
        curve.points.new(0.4, 0.2 + 0.15 * number)
    result.node.mapping.update()
    return result


def map_range(m, value, kind, clamp):
    inputs = {"Value": value, "From Min": 0.2, "From Max": 0.7, "To Min": 0.9, "To Max": 0.1}
    return m.node("MapRange", inputs, interpolation_type=kind, clamp=clamp)


# Each takes the shader and `i`, with colors i.a and i.b and values i.x and i.y.
NODES = {
    **{f"mix {mode}": lambda m, i, mode=mode: m.mix(mode, i.x, i.a, i.b) for mode in BLENDS},
    "old mix": lambda m, i: m.node(
        "MixRGB", {"Fac": i.x, "Color1": i.a, "Color2": i.b}, blend_type="ADD", use_clamp=True
    ),
    "mix values": lambda m, i: m.node("Mix", {"Factor_Float": i.x, "A_Float": i.y, "B_Float": i.a}),
    **{
        f"math {name}": lambda m, i, name=name: m.node(
            "Math",
            {"Value": m.math("SUBTRACT", i.x, 0.25), "Value_001": m.math("ADD", i.y, 0.1013), "Value_002": 0.07},
            operation=name,
        )
        for name in MATH
    },
    **{
        f"vector {name}": lambda m, i, name=name: m.node(
            "VectorMath", {"Vector": i.a, "Vector_001": i.b, "Scale": i.x}, operation=name
        )
        for name in ("ADD", "MULTIPLY", "SCALE", "DOT_PRODUCT", "NORMALIZE", "MAXIMUM", "FRACTION")
    },
    "invert": lambda m, i: m.node("Invert", {"Fac": i.x, "Color": i.a}),
    "separate": lambda m, i: m.node("SeparateColor", {"Color": i.a}, out="Blue"),
    **{
        f"separate hsv {out}": lambda m, i, out=out: m.node("SeparateColor", {"Color": i.a}, out=out, mode="HSV")
        for out in ("Red", "Green")
    },
    "combine": lambda m, i: m.node("CombineColor", {"Red": i.x, "Green": 0.3, "Blue": i.y}),
    "combine hsv": lambda m, i: m.node(
        "CombineColor", {"Red": m.math("FRACT", i.x), "Green": i.y, "Blue": 0.8}, mode="HSV"
    ),
    **{
        f"ramp {kind}": lambda m, i, kind=kind: ramp(m, i.x, kind)
        for kind in ("LINEAR", "EASE", "B_SPLINE", "CARDINAL", "CONSTANT")
    },
    "ramp hsv": lambda m, i: ramp(m, i.a, color_mode="HSV"),
    "ramp alpha": lambda m, i: ramp(m, i.x, out="Alpha"),
    "hue saturation": lambda m, i: m.node(
        "HueSaturation", {"Color": i.a, "Hue": i.x, "Saturation": 1.4, "Value": 0.8, "Fac": i.y}
    ),
    "value only": lambda m, i: m.node("HueSaturation", {"Color": i.a, "Value": 1.3}),
    "gamma": lambda m, i: m.node("Gamma", {"Color": i.a, "Gamma": 0.6}),
    "bright contrast": lambda m, i: m.node("BrightContrast", {"Color": i.a, "Bright": 0.1, "Contrast": 0.7}),
    **{
        f"map range {kind}": lambda m, i, kind=kind: map_range(m, i.x, kind, True)
        for kind in ("LINEAR", "STEPPED", "SMOOTHSTEP", "SMOOTHERSTEP")
    },
    "map range unclamped": lambda m, i: map_range(m, i.x, "LINEAR", False),
    "clamp": lambda m, i: m.node("Clamp", {"Value": i.x, "Min": 0.3, "Max": 0.6}),
    "clamp range": lambda m, i: m.node("Clamp", {"Value": i.x, "Min": i.y, "Max": 0.4}, clamp_type="RANGE"),
    "to gray": lambda m, i: m.node("RGBToBW", {"Color": i.a}),
    "vector to value": lambda m, i: m.math(
        "ADD", m.node("VectorMath", {"Vector": i.a, "Vector_001": (0.0, 0.0, 0.0)}), 0.0
    ),
    "rgb curves": lambda m, i: curves(m, "RGBCurve", i.a, i.x),
    "float curve": lambda m, i: curves(m, "FloatCurve", i.x, 1.0),
    **{
        f"mapping {kind}": lambda m, i, kind=kind: m.node(
            "Mapping",
            {"Vector": i.a, "Location": (0.1, 0.2, 0.3), "Rotation": (0.3, 0.5, 0.7), "Scale": (1, 2, 3)},
            vector_type=kind,
        )
        for kind in ("POINT", "TEXTURE", "VECTOR")
    },
}


def cycles_values(shader, result):
    """Baked straight from the real nodes, moved up by 100 so that negative values survive."""
    raised = shader.node("VectorMath", {"Vector": result, "Vector_001": (100.0, 100.0, 100.0)})
    obj = s.quad(shader.surface(shader.node("Emission", {"Color": raised})))
    target = shader.builder.add("TexImage")
    target.image = bpy.data.images.new("Target", SIDE, SIDE, float_buffer=True, is_data=True)
    for node in shader.builder.tree.nodes:
        node.select = node == target
    shader.builder.tree.nodes.active = target
    bpy.context.scene.render.engine, bpy.context.scene.cycles.samples = "CYCLES", 1
    bpy.context.view_layer.objects.active = obj
    obj.select_set(True)
    bpy.ops.object.bake(type="EMIT")
    return read_pixels(target.image)[..., :3] - 100, raised.node.inputs[0]


@pytest.mark.parametrize("name", NODES)
def test_each_node_agrees_with_cycles(name):
    shader = s.Shader()
    a, b = (shader.texture(s.noise(SIDE, seed=seed), interpolation="Closest") for seed in (1, 2))
    x, y = (shader.data(s.noise(SIDE, seed=seed, channels=1), interpolation="Closest") for seed in (3, 4))
    expected, socket = cycles_values(shader, NODES[name](shader, SimpleNamespace(a=a, b=b, x=x, y=y)))
    with ImageLibrary() as library:
        terms = Lowering(Dependence(UvNames())).input_terms(Walker(shader.builder.tree, library).value(socket))
        ((_, values),) = value_strips(terms, (SIDE, SIDE), Window(0, 0, SIDE, SIDE), load_pictures(terms))
    is_close = np.isclose(np.dstack(np.broadcast_arrays(*values)), expected, atol=1 / 400, rtol=2e-3)
    assert is_close.mean() > 0.99  # A texel that sits right on a step may fall either way.


@pytest.mark.parametrize("strength", [0.3, 2.0])
def test_normal_map_strength(strength):
    shader = s.Shader()
    s.grid(shader.set(Normal=shader.normal_map(s.bumps(64), strength=strength), Roughness=0.3))
    s.quad(s.textured())
    assert s.merge_alike().materials[0].method == "COMPUTED"


def test_a_steep_ramp_on_a_small_image_keeps_its_edge():
    shader = s.Shader()
    s.quad(shader.set(Base_Color=ramp(shader, shader.data(s.waves(8, channels=1)), "CONSTANT")))
    s.quad(s.textured())
    s.merge_alike()


def random_source(shader, chance, depth):
    if depth == 0:
        side, seed = chance.choice([32, 64, 128]), chance.randrange(1000)
        vector = shader.mapping(Scale=(chance.choice([1, 2, -1]), 1, 1)) if chance.random() < 0.3 else None
        leaves = [
            lambda: shader.data(s.waves(side, seed=seed), vector),
            lambda: shader.data(s.waves(side, seed=seed, channels=1), vector, extension="MIRROR"),
            lambda: shader.node("RGB", value=(chance.random(), chance.random(), chance.random(), 1)),
            lambda: shader.node("TexNoise", {"Scale": 2.0, "Detail": 0.0}, out="Color"),
            lambda: shader.node("Fresnel"),
        ]
        return chance.choices(leaves, [10, 4, 6, 1, 0.3])[0]()
    first, second = (random_source(shader, chance, chance.randrange(depth)) for _ in range(2))
    return NODES[chance.choice(list(NODES))](
        shader, SimpleNamespace(a=first, b=second, x=chance.choice([first, second]), y=second)
    )


@pytest.mark.parametrize("seed", range(25))
def test_random_graphs_look_the_same_or_are_left_out(seed):
    chance = random.Random(seed)
    for number in range(3):
        shader = s.Shader(f"Random{number}")
        sockets = ["Base_Color", *chance.sample(["Roughness", "Metallic", "Emission_Color", "Specular_IOR_Level"], 1)]
        # Shaders give no defined picture for colors outside 0..1.
        sources = {
            name: shader.node("MixRGB", {"Fac": 0.0, "Color1": random_source(shader, chance, 3)}, use_clamp=True)
            for name in sockets
        }
        s.grid(shader.set(**sources, Emission_Strength=float("Emission_Color" in sockets)))
    s.quad(s.textured())
    before = s.remember_look(s.FROM_ABOVE._replace(samples=8))
    report = s.merge()
    s.assert_same_look(before)
    assert report.after.materials < 4
    assert all(entry.reason and entry.remedy for entry in report.left_out)
