"""Complete the citation graph among the labelled papers, and record whose lists were read."""

import pandas as pd

from collectors.semantic_scholar import FAILED, LISTS, Graph, Links, Paper
from factpress import Snapshot, collector, read_table, source

PAPERS = {
    "s2_paper_id": str,
    "arxiv_id": str | None,
    "title": str,
    "year": int | None,
    "community": str,
    "is_seed": bool,
}
EDGE_FIELDS = {"arxiv_id": "arxiv", "title": "title", "community": "community", "year": "year"}


def identify(graph: Graph, papers: pd.DataFrame) -> dict[str, Paper]:
    """The service's record of each paper, by our id. One that it has lost is tried on arXiv's."""
    found = graph.find({str(ours): title for ours, title in papers.title.items()})
    lost = papers[~papers.index.isin(found)].dropna(subset="arxiv_id")
    arxiv = "ARXIV:" + lost.arxiv_id.str.replace(r"v\d+$", "", regex=True)
    again = graph.find(dict(zip(arxiv, lost.title, strict=True)))
    found |= {str(ours): again[name] for ours, name in arxiv.items() if name in again}
    # Where two of our papers have been merged into one record, the first keeps it.
    owners = {paper["paperId"]: ours for ours, paper in reversed(found.items())}
    return {ours: paper for ours, paper in found.items() if owners[paper["paperId"]] == ours}


def edge_table(papers: pd.DataFrame, pairs: set[tuple[str, str]]) -> pd.DataFrame:
    edges = pd.DataFrame(sorted(pairs), columns=["source", "target"])
    ends = [
        papers.loc[edges[end], list(EDGE_FIELDS)]
        .rename(columns=EDGE_FIELDS)
        .reset_index(names="s2id")
        .add_prefix(f"{end}_")
        for end in edges
    ]
    return pd.concat(ends, axis=1)


@collector
def corpus() -> Snapshot:
    """References, citers and authors of the labelled papers, from Semantic Scholar."""
    papers = read_table(source("mi_corpus_papers"), PAPERS, key="s2_paper_id")
    papers = papers.set_index("s2_paper_id").sort_index()
    graph = Graph()
    records = identify(graph, papers)
    ours = {paper["paperId"]: name for name, paper in records.items()}

    fetched, seed_links, pairs = [], [], set()
    for name, is_seed in papers.is_seed.items():
        lists: dict[str, Links] = {
            kind: graph.links(records[name], kind) if name in records else FAILED for kind in LISTS
        }
        fetched.append({"s2_paper_id": name} | {kind: lists[kind].status for kind in LISTS})
        for kind, links in lists.items():
            for theirs, title in sorted(links.titles.items()):
                other = ours.get(theirs, theirs)
                if other in papers.index and other != name:
                    pairs.add((str(name), other) if kind == "references" else (other, str(name)))
                if is_seed:  # only the seeds' links beyond the corpus are analysed
                    seed_links.append((name, kind, other, title if kind == "references" else ""))
    authors = [
        (name, author["authorId"], author.get("name"))
        for name, paper in sorted(records.items())
        for author in paper.get("authors") or []
        if author and author.get("authorId")
    ]
    return Snapshot(
        {
            "mi_corpus_edges.csv": edge_table(papers, pairs),
            "mi_corpus_fetched.csv": pd.DataFrame(fetched),
            "mi_corpus_authors.csv": pd.DataFrame(
                authors, columns=["s2_paper_id", "author_id", "name"]
            ),
            "mi_corpus_seed_links.csv": pd.DataFrame(
                seed_links, columns=["s2_paper_id", "list", "other_id", "title"]
            ),
        },
        query=f"references, citations and authors of mi_corpus_papers at {graph.api.url}",
        licence="Semantic Scholar API License Agreement",
        credit="Semantic Scholar; community labels from Tower (2026), model-labelled",
    )
