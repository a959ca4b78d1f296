"""How much error may show. Every pass that trades the look for something else takes its limit from here."""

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
