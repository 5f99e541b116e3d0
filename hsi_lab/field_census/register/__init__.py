"""Read a register, in whatever layout an estate keeps it.

`reader` runs the steps in order: `layout` finds a sheet's tables, `headings` and `columns` decide what each
column holds, `reshaping` and `totals` bring a table to one row for each frond, and `rows` makes the records.
`repeats` and `across_rows` then settle what spans several rows, and `account` states what was done.
"""
