//! Reads the systemd unit and the configuration files of a distribution's service.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use join_core::Result;
use join_core::distro::service::Service;
use join_core::distro::unit::{TextFile, Unit};
use join_core::distro::{Family, Profile};

use crate::files;

/// In systemd's order of precedence.
const UNIT_FOLDERS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];
const ENABLED_UNITS: &str = "/etc/systemd/system/multi-user.target.wants";

/// `path` as it is seen from outside the file system that is mounted at `root`.
pub fn under(root: &Path, path: &str) -> PathBuf {
    root.join(path.trim_start_matches('/'))
}

/// Without `name`, the unit is the distribution's that is enabled, or else the first that exists.
pub fn read(profile: &'static Profile, root: &Path, name: Option<&str>) -> Result<Service> {
    let mut installed = Vec::new();
    for name in name.map_or(profile.services.to_vec(), |name| vec![name.trim_end_matches(".service")]) {
        if let Some(unit) = unit(root, name)? {
            installed.push((!is_enabled(root, name), name.to_owned(), unit));
        }
    }
    let mut service = match installed.into_iter().min_by_key(|(is_disabled, ..)| *is_disabled) {
        Some((_, name, unit)) => Service::new(profile, Some(name), unit),
        None => Service::new(profile, None, Unit::default()),
    };
    let Some(main) = service.config_file() else { return Ok(service) };
    let mut paths = vec![under(root, &main)];
    if profile.family == Family::Supervised {
        let is_yaml = |path: &PathBuf| {
            path.extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
        };
        paths.extend(files::list(&under(root, &format!("{main}.d")))?.into_iter().filter(is_yaml));
    }
    for path in paths {
        text_file(path)?.map_or(Ok(()), |file| service.add_config(file))?;
    }
    Ok(service)
}

pub fn is_enabled(root: &Path, name: &str) -> bool {
    under(root, ENABLED_UNITS).join(format!("{name}.service")).symlink_metadata().is_ok()
}

fn unit(root: &Path, name: &str) -> Result<Option<Unit>> {
    let mut main = None;
    let mut drop_ins = BTreeMap::new();
    for folder in UNIT_FOLDERS.map(|folder| under(root, folder)) {
        if main.is_none() {
            main = text_file(folder.join(format!("{name}.service")))?;
        }
        for path in files::list(&folder.join(format!("{name}.service.d")))? {
            if path.extension().is_some_and(|extension| extension == "conf") {
                drop_ins.entry(path.file_name().map(ToOwned::to_owned)).or_insert(path);
            }
        }
    }
    let Some(main) = main else { return Ok(None) };
    let mut unit = Unit::default();
    unit.apply(main)?;
    for path in drop_ins.into_values() {
        text_file(path)?.map_or(Ok(()), |file| unit.apply(file))?;
    }
    for path in unit.environment_files.clone() {
        let path = path.replace("%N", name).replace("%n", &format!("{name}.service"));
        text_file(under(root, &path))?.map_or(Ok(()), |file| unit.apply_environment(file))?;
    }
    Ok(Some(unit))
}

/// `None` also for a unit that is masked, by a link to /dev/null.
fn text_file(path: PathBuf) -> Result<Option<TextFile>> {
    if path.read_link().is_ok_and(|target| target == Path::new("/dev/null")) {
        return Ok(None);
    }
    Ok(files::read_if_present(&path)?.map(|content| TextFile { path, content }))
}
