"""Agent Skills: folders with a SKILL.md, which cost no tokens until one matches or is asked for."""
