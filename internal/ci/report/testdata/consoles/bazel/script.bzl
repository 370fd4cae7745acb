def _script(ctx):
    ctx.actions.write(ctx.outputs.executable, "#!/bin/sh\n" + ctx.attr.text, is_executable = True)

script_test = rule(_script, test = True, attrs = {"text": attr.string()})
