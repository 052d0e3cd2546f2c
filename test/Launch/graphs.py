# RUN: %python %s
# REQUIRES: hip, current-libs
"""Graphs and stream capture in the stand-in for HIP."""

from pathlib import Path

from kilntest import case, run

SOURCE = Path(__file__).parent / "Inputs/graphs.hip"
PROGRAM = Path.cwd() / "graphs"
run("kiln", "compile", SOURCE, "-t", "gfx90a", "--emit", "exe", "-o", PROGRAM)


def messages(part):
    return run("kiln", "exec", PROGRAM, part).stderr


@case
def nodes_run_in_the_order_of_their_edges():
    assert "hipGraphInstantiate: the graph has a cycle" in messages("edges")


@case
def each_kind_of_node_does_its_work():
    said = messages("kinds")
    assert "hipGraphAddMemsetNode: 8 bytes at offset 0 do not fit" in said
    assert "hipGraphLaunch: 0x" in said and "is not in the device's memory" in said
    assert "do not fit in a buffer" in messages("boxes")


@case
def an_executable_graph_changes_only_when_it_is_told_to():
    assert not messages("updates")


@case
def streams_fork_and_join_through_events():
    assert "has not waited for the work of another" in messages("fork")


@case
def illegal_calls_spoil_a_capture():
    assert "hipMalloc: this call is not allowed while a stream is" in messages("illegal")


@case
def a_graphs_memory_is_gone_once_it_is_freed():
    said = messages("memory")
    assert "a graph frees only what a graph allocates" in said and "append" in said
