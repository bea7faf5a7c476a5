package server

// ConfigPath returns the queue file's absolute path.
func (s *Server) ConfigPath() string { return s.options.ConfigPath }
