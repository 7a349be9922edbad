"""Keeps a real daemon busy on every channel while things go wrong, and judges it by what the outside saw.

`trial` joins the parts: a `world` of real servers, an owner's `workload`, the `faults`, and the `ledger` of invariants.
"""
