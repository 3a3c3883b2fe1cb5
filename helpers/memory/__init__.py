"""The notes and everything kept about them. Sole owner of `.dream/`.

The way in is `store.Store`. A hook must start quickly, so it uses `hook` and `due`, which import less.
"""
