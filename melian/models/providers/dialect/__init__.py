"""How providers differ in what they accept: what is known beforehand, what a refusal teaches, and the body to send."""
