"""The life cycle of dust as pure functions over arrays: emission, mixing, transport and scavenging.

Units are SI unless a name says otherwise. A profile is [level, ...], lowest level first, with NaN at levels
that are missing or below the ground. Heights are above the ground.
"""
