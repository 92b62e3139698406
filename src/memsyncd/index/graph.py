"""The links between notes. Every answer is ready for JSON."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from memsyncd.index import paths
from memsyncd.index.database import Index
from memsyncd.index.resolver import Resolver
from memsyncd.index.sight import Sight

if TYPE_CHECKING:
    from networkx import DiGraph

MAX_CLUSTER_NOTES = 10
Row = dict[str, Any]


def resolve(index: Index, target: str, source: str, sight: Sight) -> str | None:
    """The file that a link, a path or a name means when it stands in the note `source`."""
    from memsyncd.vault.outline import split_wikilink

    resolver = Resolver(index, sight)
    name, anchor = split_wikilink(
        target.strip().removeprefix("!").removeprefix("[[").removesuffix("]]")
    )
    if not name:
        return resolver.resolve(f"/{source}", "") if anchor else None
    # A path may hold a `#` or a `|`, which no link can.
    return resolver.resolve(target, source) or resolver.resolve(name, source)


def links(index: Index, path: str, sight: Sight) -> Row:
    """A link to a file out of sight counts as unresolved, as if that file did not exist."""
    found: Row = {"path": path, "outgoing": [], "unresolved": [], "backlinks": []}
    name = paths.encode(path)
    to_it = (
        "links.stem_key IN (?, (SELECT name_key FROM notes JOIN files USING (id) WHERE path = ?))"
    )
    with index.transaction(writing=False):
        for _, target, link in _links(index, sight, ("files.path = ?", [name])):
            if target is None:
                found["unresolved"].append(link)
            elif target != path:
                found["outgoing"].append({"path": target} | link)
        for source, target, link in _links(index, sight, (to_it, [paths.stem_key(path), name])):
            if target == path != source:
                found["backlinks"].append({"path": source} | link)
    return found


def path_between(index: Index, a: str, b: str, sight: Sight) -> list[str] | None:
    """A shortest chain of notes from `a` to `b`, along links and backlinks alike."""
    import networkx

    graph = _graph(index, sight)
    try:
        return list(networkx.shortest_path(graph.to_undirected(as_view=True), a, b))
    except (networkx.NodeNotFound, networkx.NetworkXNoPath):
        return None


def hubs(index: Index, sight: Sight, limit: int) -> list[Row]:
    """The notes that links lead to most, by PageRank."""
    graph = _graph(index, sight)
    ranks = _page_ranks(graph)
    linked = sorted((path for path in graph if graph.in_degree(path)), key=lambda p: -ranks[p])
    return [
        {
            "path": path,
            "title": graph.nodes[path]["title"],
            "score": round(ranks[path], 6),
            "backlinks": graph.in_degree(path),
        }
        for path in linked[:limit]
    ]


def clusters(index: Index, sight: Sight, limit: int) -> list[Row]:
    """Groups of notes that link mostly to each other, the largest first."""
    import networkx

    graph: networkx.Graph[Any] = _graph(index, sight).to_undirected()
    graph.remove_nodes_from(list(networkx.isolates(graph)))
    names = list(graph)
    # Numbers, because sets of texts have another order in each process, and so would the groups.
    numbered = networkx.convert_node_labels_to_integers(graph)
    groups = networkx.community.louvain_communities(numbered, seed=0)
    found = []
    for group in sorted(groups, key=lambda each: (-len(each), min(each)))[:limit]:
        notes = [names[at] for at in sorted(group, key=lambda at: (-numbered.degree(at), at))]
        found.append(
            {
                "title": graph.nodes[notes[0]]["title"],
                "folder": Counter(map(posixpath.dirname, notes)).most_common(1)[0][0],
                "size": len(notes),
                "notes": notes[:MAX_CLUSTER_NOTES],
            }
        )
    return found


def _links(
    index: Index, sight: Sight, where: paths.Condition
) -> Iterator[tuple[str, str | None, Row]]:
    """Each link's source, the file that it means, and the link as it was written."""
    resolver = Resolver(index, sight)
    test, values = paths.all_of(paths.visible(*sight), where)
    for path, target, anchor, line, markdown, embed in index.db.execute(
        "SELECT path, target, anchor, line, markdown, embed FROM links JOIN files USING (id) "
        f"WHERE {test} ORDER BY path, number",
        values,
    ):
        source = paths.decode(path)
        link = {"target": target, "anchor": anchor, "line": line, "embed": bool(embed)}
        yield source, resolver.resolve(target, source, markdown=markdown), link


def _graph(index: Index, sight: Sight) -> "DiGraph[str]":
    import networkx

    graph: DiGraph[str] = networkx.DiGraph()
    test, values = paths.visible(*sight)
    notes = f"SELECT path, title FROM files JOIN notes USING (id) WHERE {test} ORDER BY path"
    with index.transaction(writing=False):
        for path, title in index.db.execute(notes, values):
            graph.add_node(paths.decode(path), title=title)
        for source, target, _ in _links(index, sight, (paths.ALWAYS, [])):
            if target and target != source and target in graph:
                graph.add_edge(source, target)
    return graph


def _page_ranks(graph: "DiGraph[str]") -> dict[str, float]:
    """NetworkX's own needs SciPy, which is larger than all else that memsyncd installs."""
    damping, count = 0.85, len(graph) or 1
    targets = {path: list(graph.successors(path)) for path in graph}
    ranks = dict.fromkeys(graph, 1 / count)
    for _ in range(100):
        stranded = sum(ranks[path] for path, linked in targets.items() if not linked)
        before, ranks = ranks, dict.fromkeys(graph, (1 - damping + damping * stranded) / count)
        for path, linked in targets.items():
            for target in linked:
                ranks[target] += damping * before[path] / len(linked)
        if sum(abs(ranks[path] - before[path]) for path in ranks) < 1e-6:
            break
    return ranks
