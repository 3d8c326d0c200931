"""What a project's files show only together: which are one run, and which are no runs.

A scan offers the tree to each adapter in turn (`assembling.ADAPTERS`: the trackers, then plain
files), reads every unit alone, and hands all of a project's runs to `assembling.assemble`. That
first calls `trackers.join_twins(runs) -> list[Run]` on the trackers' runs, which makes one run of
what two tools recorded. It then joins plain files to each other, and to the tracker run whose
`home` they are in: such a run may have no metrics of its own.

The layout comes last. A tracker's run keeps the `family`, `arm` and `seed` that its adapter set.
With no arm, it gets one from its `title` and the settings that differ; with no seed, from its
settings or title; with no family, from its name read as a path.
"""
