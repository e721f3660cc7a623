package guard

import "slices"

func secrets(p *Policy, s *State, c *Call) Verdict {
	for _, text := range slices.Concat(c.Strings, []string{string(c.Input)}) {
		if name, held := p.Secrets.Holds(text); held {
			return deny("The input holds the value of the secret %s. Leave it out.", name).at("secrets", name)
		}
	}
	// A command can write a file as well as Write can.
	for _, text := range slices.Concat(c.Claims.Stores, []string{c.Claims.Command}) {
		for _, mask := range p.Secrets.MasksIn(text) {
			if s.masks[mask] {
				return deny("%s stands for a secret that you were not shown, and writing it would replace the real value. "+
					"Edit only the text around it.", mask).at("secrets", "")
			}
		}
	}
	return Verdict{}
}
