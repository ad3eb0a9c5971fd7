"""The guided policy: a fixed plan over the agent's tools, in which small models only weigh the evidence."""
