//! The `flockfield` program.

fn main() -> std::process::ExitCode {
    // Outside a desktop session, Mesa's layer for choosing a device prints errors about a Wayland
    // socket that nobody asked for. We choose the device ourselves.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread exists yet.
        #[allow(unsafe_code)]
        unsafe {
            std::env::set_var("NODEVICE_SELECT", "1");
        }
    }
    flockfield::main()
}
