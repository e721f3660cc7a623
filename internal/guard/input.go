package guard

func input(_ *Policy, _ *State, c *Call) Verdict {
	if c.BadInput != nil {
		return deny("The input of %s is not valid: %v. Correct it and call again.", c.Name, c.BadInput)
	}
	return Verdict{}
}

func hook(_ *Policy, _ *State, c *Call) Verdict { return c.Hook }
