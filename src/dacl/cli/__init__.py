"""The command line.

`app` lists the commands and words their errors. `options` holds the flags that they share,
`sources` opens their files, `values` reads what was typed, and `output` prints.
"""
