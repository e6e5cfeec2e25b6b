"""Scoring on a CPU: a walk over the tree of the sentences' prefixes, which takes one decoder step for each."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from viref_jax.features.streams import PairBatch
from viref_jax.inference.tiles import even_size, over_tiles
from viref_jax.language.vocabulary import Tokens
from viref_jax.models import backend, cpu
from viref_jax.models.layers import State
from viref_jax.models.network import Encoding, Network
from viref_jax.models.precision import exact_products
from viref_jax.runtime.padding import bucket, capacity

_BRANCHES = 8  # next words that one node can look up; a prefix with more of them becomes several nodes


class Tree(NamedTuple):
    """The sentences' distinct prefixes, depth first, in groups whose reruns are made together."""

    words: Int[np.ndarray, "group node"]  # each prefix's last token
    depths: Int[np.ndarray, "group node"]  # how many tokens come before it
    targets: Int[np.ndarray, "group node branch"]  # the tokens that follow it in some sentence
    size: Int[np.ndarray, ""]  # the number of nodes in use


def score(
    network: Network, batch: PairBatch, sentences: Sequence[Tokens], precision: str
) -> tuple[Float[np.ndarray, "pair sentence"], Float[np.ndarray, " pair"]]:
    nodes, routes = _prefixes(sentences)
    network = backend.for_inference(network, len(batch.lengths) * len(nodes), precision)
    pairs_per_tile, nodes_per_group = _tile_shape(network, len(batch.lengths), len(nodes))
    tree = _pack(nodes, nodes_per_group)
    edges = np.concatenate(routes)
    firsts = np.cumsum([0, *map(len, routes[:-1])])
    depth = capacity(max(map(len, sentences)), 32, 8)

    def job(pairs: Encoding) -> tuple[Float[np.ndarray, "pair sentence"], Float[np.ndarray, " pair"]]:
        scores, log_prior = jax.device_get(walk(network, pairs, tree, depth))
        return np.add.reduceat(scores[edges], firsts).T, log_prior

    return over_tiles(network, batch, pairs_per_tile, job)


@jax.jit(static_argnums=3)
@exact_products
def walk(
    network: Network, pairs: Encoding, tree: Tree, depth: int
) -> tuple[Float[Array, "edge pair"], Float[Array, " pair"]]:
    """The log-probability of every node's targets for every pair, and the pairs' log priors."""
    per_group, top = tree.words.shape[1], pairs.state.h[-1]

    def score_group(group: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
        def visit(node: Array | int, carry: tuple[State, Array]) -> tuple[State, Array]:
            # stack[d] is the decoder's state after d tokens of the present prefix.
            (stack, outputs), word, level = carry, tree.words[group, node], tree.depths[group, node]
            before = jax.tree.map(lambda layer: layer[level], stack)
            state = network.advance(before, jnp.full(len(top), word))
            stack = jax.tree.map(lambda layer, new: layer.at[level + 1].set(new), stack, state)
            return stack, outputs.at[:, node].set(state.h[-1])

        nodes = jnp.minimum(tree.size - group * per_group, per_group)
        carried = carry[0], jnp.zeros((len(top), per_group, top.shape[1]), top.dtype)
        stack, outputs = jax.lax.fori_loop(0, nodes, visit, carried) if per_group > 1 else visit(0, carried)
        predicted = network.predict(pairs, outputs, jnp.tile(jnp.arange(per_group) < nodes, (len(top), 1)))
        scores = jnp.take_along_axis(predicted, tree.targets[group][None], axis=2, mode="clip")
        return stack, carry[1].at[group].set(scores.transpose(1, 2, 0))

    stack = jax.tree.map(lambda layer: jnp.broadcast_to(layer, (depth, *layer.shape)), pairs.state)
    scores = jnp.zeros((*tree.targets.shape, len(top)))
    _, scores = jax.lax.fori_loop(0, -(-tree.size // per_group), score_group, (stack, scores))
    return scores.reshape(-1, len(top)), pairs.log_prior


class _Node(NamedTuple):
    word: int
    depth: int
    targets: list[int]


def _prefixes(sentences: Sequence[Tokens]) -> tuple[list[_Node], list[list[int]]]:
    """The nodes, and each sentence's route through them as edges (node * _BRANCHES + branch)."""
    nodes: list[_Node] = []
    latest: dict[Tokens, int] = {}
    routes: dict[Tokens, list[int]] = {}
    for tokens in sorted(set(sentences)):
        routes[tokens] = []
        for depth, target in enumerate(tokens[1:]):
            prefix = tokens[: depth + 1]
            targets = nodes[latest[prefix]].targets if prefix in latest else None
            if targets is None or (target not in targets and len(targets) == _BRANCHES):
                latest[prefix], targets = len(nodes), []
                nodes.append(_Node(tokens[depth], depth, targets))
            if target not in targets:
                targets.append(target)
            routes[tokens].append(latest[prefix] * _BRANCHES + targets.index(target))
    return nodes, [routes[tokens] for tokens in sentences]


def _pack(nodes: list[_Node], per_group: int) -> Tree:
    groups = -(-len(nodes) // per_group)
    table = np.zeros((capacity(groups, 32, 8) * per_group, 2 + _BRANCHES), np.int32)
    for row, node in zip(table, nodes, strict=False):
        row[: 2 + len(node.targets)] = node.word, node.depth, *node.targets
    grouped = table.reshape(-1, per_group, 2 + _BRANCHES)
    return Tree(grouped[..., 0], grouped[..., 1], grouped[..., 2:], np.array(len(nodes), np.int32))


def _tile_shape(network: Network, pairs: int, nodes: int) -> tuple[int, int]:
    """Pairs in a tile and nodes in a group. Their product is the number of reruns that are made together."""
    if cpu.runs_by_columns(network):
        # Unused nodes get no reruns, but still pass through WEN, so a single sentence takes smaller groups.
        return even_size(pairs, 64, nodes), 16 if nodes <= 32 else 32
    if cpu.is_small(network) and (pairs > 32 or nodes <= 32):
        return 128, 1
    return 1 if pairs == 1 else 8, bucket(nodes) if nodes <= 32 else 16
