"""The Chu-Liu-Edmonds algorithm for the best tree with a single root, compiled, in O(n²).

Each node takes its best head, and a cycle is contracted into a new node. A node takes the root
only when it has no other choice, which yields the best of the trees with fewest root arcs.
"""

import numpy as np
from numba import njit, uint64

_NEW, _ON_PATH, _DONE = range(3)


@njit(cache=True, nogil=True)
def decode(scores: np.ndarray, counts: np.ndarray, z: np.ndarray) -> int:
    """Mark each row's best tree in `z`. Returns a row that has no tree, or −1."""
    size = scores.shape[1]
    arcs = np.empty((2 * size, size))  # [node, head word]; contracted nodes follow the words
    best = np.empty(2 * size)
    notes = np.empty((7, 2 * size), np.int64)
    for row, words in enumerate(counts):
        if not _decode(scores[row], words, arcs, best, notes):
            return row
        for word in range(1, words + 1):
            z[row, word, notes[0, word]] = 1
    return -1


@njit(cache=True, nogil=True)
def _decode(
    scores: np.ndarray, words: int, arcs: np.ndarray, best: np.ndarray, notes: np.ndarray
) -> bool:
    head, state, path, members = notes[0], notes[1], notes[2], notes[3]
    outermost = notes[4]  # for a word, the node that now holds it
    parent = notes[5]  # for a node, the one that it was contracted into
    members_end = notes[6]
    positions = uint64(words + 1)
    for word in range(positions):
        for other in range(positions):
            arcs[word, other] = scores[word, other]
        arcs[word, word], outermost[word], state[word], parent[word] = -np.inf, word, _NEW, word
    state[0], members_end[words] = _DONE, 0

    last, roots = words, 0
    for start in range(1, words + 1):
        node, depth = outermost[start], 0
        while state[node] == _NEW:
            state[node], path[depth], depth = _ON_PATH, node, depth + 1
            choice, value = np.int64(0), -np.inf
            for other in range(uint64(1), positions):
                if arcs[uint64(node), other] > value:
                    choice, value = np.int64(other), arcs[uint64(node), other]
            head[node], best[node] = choice, value
            if choice == 0:
                roots += 1
                if roots > 1 or arcs[node, 0] == -np.inf:
                    return False
            node = outermost[choice]
            if state[node] != _ON_PATH:
                continue

            last += 1  # the path has met itself
            state[last], parent[last], members_end[last] = _NEW, last, members_end[last - 1]
            merged = arcs[last]
            merged[:positions] = -np.inf
            while parent[node] != last:
                depth -= 1
                member = path[depth]
                parent[member], members[members_end[last]] = last, member
                members_end[last] += 1
                member_arcs, given_up = arcs[member], best[member]
                for other in range(positions):  # entering here costs the member its own arc
                    value = member_arcs[other] - given_up
                    merged[other] = value if value > merged[other] else merged[other]
                    outermost[other] = last if outermost[other] == member else outermost[other]
            for other in range(positions):
                merged[other] = -np.inf if outermost[other] == last else merged[other]
            node = last
        for index in range(depth):
            state[path[index]] = _DONE

    for node in range(last, words, -1):  # the member through which a cycle is entered gives way
        for index in range(members_end[node - 1], members_end[node]):
            member = members[index]
            if arcs[member, head[node]] - best[member] == arcs[node, head[node]]:
                head[member] = head[node]
                break
    return True
