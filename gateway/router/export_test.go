package router

// NewWithPatience lets a test say how long a core may take before it counts as hung.
var NewWithPatience = newRouter
