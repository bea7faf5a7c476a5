package supervisor

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	maxIdleConnections = 64
	// maxReusedBytes keeps the supervisor from holding on to the buffer of a large request.
	maxReusedBytes = 64 << 10
)

// connection is one to a supervisor's socket.
type connection struct {
	net.Conn
	news *json.Decoder
}

// idleConnections are those to one supervisor whose tasks have ended, for its next tasks.
type idleConnections struct {
	mu       sync.Mutex
	all      []*connection
	isClosed bool
}

// take returns nil if there is none.
func (i *idleConnections) take() (c *connection) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if last := len(i.all) - 1; last >= 0 {
		c, i.all = i.all[last], i.all[:last]
	}
	return c
}

func (i *idleConnections) keep(c *connection) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.isClosed || len(i.all) == maxIdleConnections {
		return false
	}
	i.all = append(i.all, c)
	return true
}

func (i *idleConnections) close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, c := range i.all {
		_ = c.Close() // Every write has been checked.
	}
	i.all, i.isClosed = nil, true
}

// socketChannel is one task's use of a connection.
type socketChannel struct {
	conn *connection

	// mu is held for a write, so that no order can reach the connection's next task.
	mu sync.Mutex
	// idle is nil if the connection is not to be used again.
	idle               *idleConnections
	hasEnded, isClosed bool
}

// connect sends a request. Idle, which may be nil, has connections to the same supervisor.
func connect(r request, idle *idleConnections) (*Link, error) {
	c := &socketChannel{idle: idle}
	if idle != nil {
		c.conn = idle.take()
	}
	if c.conn == nil {
		conn, err := r.Dir.dial(socketLink)
		if err != nil {
			return nil, err
		}
		c.conn = &connection{Conn: conn, news: json.NewDecoder(conn)}
	}
	if err := c.write(r, startTimeout); err != nil {
		_ = c.Close() // A part of a request has no effect.
		return nil, err
	}
	return &Link{c}, nil
}

// write sends a message whole, with nothing after it, so that an error means that it was not heard.
func (c *socketChannel) write(message any, timeout time.Duration) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isClosed {
		return net.ErrClosed
	}
	_ = c.conn.SetWriteDeadline(time.Now().Add(timeout)) // Write says so if the socket is closed.
	if _, err = c.conn.Write(data); err != nil || len(data) > maxReusedBytes {
		c.idle = nil
	}
	return err
}

func (c *socketChannel) receive() (news News, err error) {
	err = c.conn.news.Decode(&news)
	if isGone(err) {
		return news, io.EOF
	}
	if err == nil && news.Exit != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hasEnded = true
	}
	return news, err
}

func (c *socketChannel) send(o order) error {
	if err := c.write(o, orderTimeout); !isGone(err) && !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (c *socketChannel) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasClosed := c.isClosed
	c.isClosed = true
	if wasClosed || c.hasEnded && c.idle != nil && c.idle.keep(c.conn) {
		return nil
	}
	return c.conn.Close()
}
