"""`colabel embed` beside timm on PyTorch: how alike their rows are, and how many pictures each does in a second.

    pip install timm
    python benches/backbones.py COLABEL_WITH_TORCH PICTURE_FOLDER

colabel's time includes start-up and loading the weights, and PyTorch's does not.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from torchvision import transforms

COLABEL, FOLDER = sys.argv[1], Path(sys.argv[2])
MODELS = {
    "dinov2-small": ("vit_small_patch14_dinov2.lvd142m", {"img_size": 224}),
    "resnet50": ("resnet50.tv_in1k", {}),
}
PREPARE = transforms.Compose(
    [
        transforms.Resize((256, 256)),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD),
    ]
)


def by_colabel(backbone: str) -> tuple[float, np.ndarray, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "rows.npy"
        began = time.perf_counter()
        words = [COLABEL, "embed", str(FOLDER), "--out", str(out), "--backbone", backbone, "--device", "cpu", "--quiet"]
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began, np.load(out), list(pd.read_csv(out.with_suffix(".csv"))["id"])


@torch.inference_mode()
def by_timm(model: torch.nn.Module, ids: list[str], batch: int) -> tuple[float, np.ndarray]:
    began = time.perf_counter()
    rows = []
    for first in range(0, len(ids), batch):
        pictures = [PREPARE(Image.open(FOLDER / name).convert("RGB")) for name in ids[first : first + batch]]
        rows.append(model(torch.stack(pictures).contiguous(memory_format=torch.channels_last)))
    return time.perf_counter() - began, torch.cat(rows).numpy()


def compare(backbone: str) -> dict[str, float]:
    name, settings = MODELS[backbone]
    model = timm.create_model(name, pretrained=True, num_classes=0, **settings).eval().to(memory_format=torch.channels_last)
    # The faster of two runs, so that neither side's time holds a download or a warm-up.
    ours, rows, ids = min((by_colabel(backbone) for _ in range(2)), key=lambda run: run[0])
    theirs, reference = min((by_timm(model, ids, batch) for batch in (32, 4)), key=lambda run: run[0])
    cosines = torch.cosine_similarity(torch.tensor(rows), torch.tensor(reference))
    return {"least cosine": float(cosines.min()), "colabel": len(ids) / ours, "PyTorch": len(ids) / theirs}


if __name__ == "__main__":
    print(pd.DataFrame({backbone: compare(backbone) for backbone in MODELS}).T.round(4).to_string())
