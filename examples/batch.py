"""Run Atlas inside Blender without installing it.

blender --background model.blend --python examples/batch.py -- merge -o merged.glb
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from atlas_addon.cli import main

sys.exit(main(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []))
