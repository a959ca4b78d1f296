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
