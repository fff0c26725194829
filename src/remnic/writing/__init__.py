"""Every change to a memory. All of them reach a store through `gate.write`."""
