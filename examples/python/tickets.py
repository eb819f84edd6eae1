"""Two support teams sort their tickets together, and neither sees the other's texts. It needs sentence-transformers.

The tickets in tickets.csv are model-written and model-labelled.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sentence_transformers import SentenceTransformer

import colabel

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def main() -> None:
    """Each team has labelled three tickets of each topic that it knows. One has no name for crashes, one for deliveries."""
    tickets = pd.read_csv(Path(__file__).with_name("tickets.csv"))
    teams = [own for _, own in tickets.groupby("team")]
    encoder = SentenceTransformer(ENCODER)
    features = [encoder.encode(list(own["text"])) for own in teams]

    # A peer with another `extractor` is refused. Sixty tickets are too few for the usual cells of ten rows.
    results = colabel.simulate(features, [own["label"] for own in teams], extractor=ENCODER, min_cell=5)

    for own, rows, result in zip(teams, features, results, strict=True):
        alone = colabel.label(rows, own["label"])
        before, after = (np.mean(each.labels == own["truth"]) for each in (alone, result))
        print(f"{result}\n{own['team'].iloc[0]}: right for {before:.0%} alone, {after:.0%} together")
        for question in result.review[:2]:
            print(f"Is {own['text'].iloc[question.row]!r} about {question.suggested}?")
        print("A new ticket:", result.model.predict(encoder.encode(["It shuts down when I press play"])).labels[0], "\n")


if __name__ == "__main__":
    main()
