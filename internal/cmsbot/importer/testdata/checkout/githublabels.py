try:
    from categories import get_dpg_pog
except ImportError:

    def get_dpg_pog():
        return []


TYPE_COMMANDS = {
    "bug-fix": ["aa0000", "bug(-?fix)?", "type"],
    "new-feature": ["0000aa", "(new-)?feature", "type"],
    "documentation": ["00aa00", "docs?|documentation", "mtype"],
}
TYPE_COMMANDS.update({name: ["00aa00", name, "mtype"] for name in get_dpg_pog()})
