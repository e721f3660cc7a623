package scope

import (
	"cmp"
	"os"
)

// OpenNamed opens a regular file that the person named. It need not be in a granted folder, but
// it may not be denied, by its name or by where it leads. No tool may call this.
func (s *Scope) OpenNamed(name string) (*os.File, Path, error) {
	p, err := s.Resolve(name, Read)
	if err != nil {
		return nil, p, err
	}
	if denial := cmp.Or(s.hiddenName(fold(p.Named)), s.hiddenPlace(p.Real)); denial != nil {
		denial.Reason = s.Display(p.Named) + " " + denial.Reason
		return nil, p, denial
	}
	file, err := openRegular(p)
	return file, p, s.failure("open", p, err)
}
