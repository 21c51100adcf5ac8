"""tqdm's progress bars. Read `counting.py` first.

Note [Progress bars]
The bar is a real one, but compiled code keeps its count and its latest description itself, and
hands them over about ten times a second. Each hand-over says how many updates may pass before the
next. A loop over a bar runs in chunks of that many trips, each of which is the user's own loop.
The rest is handed over when the bar closes, a check fails, or the function that made it returns.
"""
