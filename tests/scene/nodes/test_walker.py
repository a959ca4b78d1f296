"""Node trees that would exhaust the stack, or take minutes, are refused."""

from contextlib import nullcontext

import bpy
import pytest
import support as s

from atlas_addon.core.errors import CannotMergeError
from atlas_addon.core.shading.graph import upstream
from atlas_addon.scene.images.library import ImageLibrary
from atlas_addon.scene.nodes.builder import NodeBuilder
from atlas_addon.scene.nodes.walker import Walker

pytestmark = pytest.mark.usefixtures("blank")


def check_walk(shader, value, at_least, is_read):
    shader.set(Roughness=value)
    with ImageLibrary() as library, nullcontext() if is_read else pytest.raises(CannotMergeError, match="in a row"):
        root = Walker(shader.material.node_tree, library).node(shader.output)
        assert len(list(upstream(root.inputs.values()))) >= at_least


@pytest.mark.parametrize(("length", "is_read"), [(100, True), (130, False)])
def test_a_long_chain(length, is_read):
    shader, value = s.Shader(), 0.0
    for _ in range(length):
        value = shader.math("ADD", value)
    check_walk(shader, value, length, is_read)


@pytest.mark.parametrize(("depth", "is_read"), [(13, True), (14, False)])
def test_groups_that_each_use_the_next_twice(depth, is_read):
    inner = None
    for _ in range(depth):
        builder = NodeBuilder(bpy.data.node_groups.new("Twice", "ShaderNodeTree"))
        builder.tree.interface.new_socket("Sum", in_out="OUTPUT", socket_type="NodeSocketFloat")
        halves = [builder.add("Group", node_tree=inner).outputs[0] if inner else 0.5 for _ in range(2)]
        total = builder.add("Math", dict(zip(("Value", "Value_001"), halves))).outputs[0]
        builder.feed(builder.tree.nodes.new("NodeGroupOutput").inputs[0], total)
        inner = builder.tree
    shader = s.Shader()
    check_walk(shader, shader.node("Group", node_tree=inner), 2**depth - 1, is_read)
