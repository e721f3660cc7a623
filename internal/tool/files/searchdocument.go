package files

import (
	"fmt"
	"os"

	"github.com/corral/corral/internal/content/document"
	"github.com/corral/corral/internal/tool/media"
)

// scanDocument searches the text that Read gives of a document.
func (s *searcher) scanDocument(file *os.File, scan *lineScan) error {
	source, err := media.Source(file, scan.path.Named)
	if err != nil {
		return err
	}
	if scan.document, err = document.ReadAll(s.ctx, source, media.Options(s.call)); err != nil {
		return err
	}
	if err := s.scanWhole([]byte(scan.document.Text), scan); err != nil {
		return err
	}
	switch unread := scan.document.Unread; len(unread) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("page %d is a scan or an image; look at it with Read", unread[0])
	default:
		return fmt.Errorf("%d pages from page %d on are scans or images; look at them with Read", len(unread), unread[0])
	}
}
