package gateway

import (
	"bufio"
	"net"
	"sync"
	"time"
)

const (
	fullRecordBytes = 16 << 10 // the most that one TLS record carries
	maxBatchBytes   = 128 << 10
	maxBatchDelay   = time.Millisecond
)

// batchingConn joins the records of a download, which TLS would send with a system call each.
// Only full records wait, so a small reply or an event in a stream is never delayed.
type batchingConn struct {
	net.Conn
	mutex sync.Mutex
	batch []byte
	err   error
}

func (c *batchingConn) Write(record []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.batch = append(c.batch, record...)
	if len(record) < fullRecordBytes || len(c.batch) >= maxBatchBytes {
		c.send()
	} else if len(c.batch) == len(record) {
		time.AfterFunc(maxBatchDelay, c.flush)
	}
	if c.err != nil {
		return 0, c.err
	}
	return len(record), nil
}

// SetWriteDeadline first sends what waits. TLS sets a deadline as it closes, which must not cut off a program that reads slowly.
func (c *batchingConn) SetWriteDeadline(deadline time.Time) error {
	c.flush()
	return c.Conn.SetWriteDeadline(deadline)
}

func (c *batchingConn) flush() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.send()
}

func (c *batchingConn) send() {
	if len(c.batch) > 0 && c.err == nil {
		_, c.err = c.Conn.Write(c.batch)
	}
	c.batch = c.batch[:0]
}

// bufferedConn is a connection that is read through a buffer, and that reports when it is closed.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
	closed func()
}

func (c *bufferedConn) Read(into []byte) (int, error) { return c.reader.Read(into) }

func (c *bufferedConn) Close() error {
	c.closed()
	return c.Conn.Close()
}

// oneConnListener hands one existing connection to an http.Server.
type oneConnListener struct {
	conn    net.Conn
	address net.Addr
}

func (l *oneConnListener) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *oneConnListener) Close() error   { return nil }
func (l *oneConnListener) Addr() net.Addr { return l.address }
