"""Two laboratories annotate their blood cells together. It needs scanpy, and writes north.h5ad and south.h5ad.

The cells and their types are from 10x Genomics' PBMC 68k (Zheng et al. 2017), as scanpy ships it, dealt out to the two.
"""

import numpy as np
import scanpy as sc
from anndata import AnnData

import colabel

#: Each laboratory has annotated five cells of these types, and knows nothing of the others.
KNOWN = {"north": ["T", "Monocyte", "B"], "south": ["T", "Monocyte", "Dendritic"]}


def laboratories() -> dict[str, AnnData]:
    """Stands in for `sc.read_h5ad` at each."""
    cells = sc.datasets.pbmc68k_reduced().raw.to_adata()
    cells = cells[~cells.obs["bulk_labels"].isin(["CD56+ NK", "CD34+"])].copy()
    # The other published types are subsets of T cells.
    cells.obs["truth"] = cells.obs["bulk_labels"].str.extract("(Monocyte|Dendritic|B$)")[0].fillna("T")
    # South's panel lacks a hundred genes and lists the rest in another order. Genes are matched by name.
    both = {"north": cells[::2].copy(), "south": cells[1::2, :99:-1].copy()}
    for name, own in both.items():
        truth = own.obs["truth"]
        own.obs["cell_type"] = truth.where(truth.isin(KNOWN[name]) & (truth.groupby(truth).cumcount() < 5))
    return both


def main() -> None:
    """On two machines, each would call `colabel.Site().run(cells, "cell_type", peer=...)` in place of `simulate`."""
    both = laboratories()
    results = colabel.simulate(list(both.values()), "cell_type")
    for (name, cells), result in zip(both.items(), results, strict=True):
        alone = colabel.label(cells, "cell_type")
        result.annotate(cells)
        cells.write_h5ad(f"{name}.h5ad")
        before, after = (np.mean(each.labels == cells.obs["truth"]) for each in (alone, result))
        print(f"{result}\n{name}: right for {before:.0%} alone, {after:.0%} together\n")


if __name__ == "__main__":
    main()
