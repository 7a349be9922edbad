from tests.support.harness import eventually


def started(melian):
    melian.start()
    return ready(melian)


def ready(melian):
    melian.data("status")  # a request makes it take up new settings
    eventually(lambda: {"lights", "wiz", "govee"} <= set(melian.daemon.registry.running), "the plugins")
    return melian


def reconfigure(melian, **plugins):
    melian.configure(plugins=plugins)
    ready(melian)


def done(melian, tool, /, **args):
    result = melian.call(tool, **args)
    assert result["ok"], result
    return result["result"]


def refused(melian, tool, /, **args):
    result = melian.call(tool, **args)
    assert not result["ok"], result
    return result["result"]


def register(melian, bulb, name, room=None):
    done(melian, "wiz_register_device", address=bulb.address, name=name, room=room)
    return bulb
