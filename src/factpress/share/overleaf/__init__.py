"""Two-way sync with a project on Overleaf, over its git bridge.

The two histories stay apart, so that none of ours goes out. `incoming` replays Overleaf's commits
here for git to merge, `sync` makes one commit on top of Overleaf's, and `boundary` says which
files may cross. Each commit names its counterpart in its message, and there is no other state.
"""
