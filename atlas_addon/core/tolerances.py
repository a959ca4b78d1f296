"""How much error may show. Every pass that trades the look for something else takes its limit from here."""

from typing import NamedTuple

# Of a perceived color or a stored value. Side by side, a smaller step is not seen.
VISIBLE_ERROR = 8 / 255
# Grain or weave that is nowhere far off is still missed when it is gone. As a root mean square, this is 42 dB.
GRAIN_ERROR = 2 / 255
# Shares of a surface that are visibly wrong from close up. Verify allows a material the second, so a result aims
# well below it. At the third it no longer shows the same pattern.
UNNOTICED_SHARE, TOLERABLE_SHARE, RUINED_SHARE = 0.02, 0.05, 0.4
# A texture that slides by less still shows the same texel at each point.
VISIBLE_SLIDE_PX = 0.5
# Clamping a value that goes no further past 1 than this changes it by five steps of a byte.
UNSEEN_EXCESS = 1.02
# Of an unlit color in a band about a pixel wide. With this, the wrong shares that are predicted match three.js.
VISIBLE_ERROR_FAR_AWAY = 22 / 255
# The share of a model that may show its atlas neighbors' colors, by the pixels that the model's diameter spans.
# Mips that merely start at other texels take the rest of what Verify allows.
BLEEDING_SHARES = {512: 0.008, 128: 0.025}


class Leeway(NamedTuple):
    """How far two renders may be apart before Verify calls them different. Its unit is a block of 2x2 pixels."""

    error: float  # A block is wrong past this,
    contrast: float  # plus this share of the contrast around it in the original.
    share: float  # Of all blocks, this many may be wrong,
    material_share: float  # and this many of one material's,
    stray_blocks: int  # plus a few at its edges, where its neighbors show.


# Without mips, a right merge gives the same picture but for rounding.
MIPLESS_LEEWAY = Leeway(VISIBLE_ERROR * 1.25, 0, 0.01, TOLERABLE_SHARE, 0)
# Mips that only start at other texels move detail about, so they err most where there is contrast, and more the deeper
# they are. Lines, specks and glow appear where there was none. docs/sidebar.md has the figures of the controls.
CLOSE_LEEWAY = Leeway(VISIBLE_ERROR, 0.25, TOLERABLE_SHARE, 0.2, 8)
SCREEN_LEEWAY = Leeway(VISIBLE_ERROR * 1.5, 0.25, 0.02, 0.25, 32)
FAR_LEEWAY = Leeway(VISIBLE_ERROR * 1.5, 0.25, 0.08, 0.5, 16)
