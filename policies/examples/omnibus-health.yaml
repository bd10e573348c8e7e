# Replaces the Linux health check in lib/omnibus/health_check.rb of Chef's Omnibus, which Datadog also
# uses. Run it on the staged tree, wherever that is; nothing has to be installed.
description: The package needs nothing from outside its prefix but the base system
vars:
  prefix: {default: /opt/datadog-agent, description: Where the tree gets installed}
rules:
  - id: self-contained
    exclude: [jre/bin/javaws, jre/bin/policytool, jre/lib/**, jre/plugin/**]
    resolves:
      prefix: $(prefix)
      roots: "*"  # as with ldd, each library has to load on its own
      host: [libcrypt, libnsl, "libfreebl[0-9]"]  # besides the C and C++ runtime
