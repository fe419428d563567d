//! Reads the systemd unit and the configuration files of a distribution's service.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use join_core::Result;
use join_core::compact::sort_by_rank;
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
const INIT_SCRIPTS: &str = "/etc/init.d";
const ROLE_ENDINGS: [&str; 5] = ["agent", "server", "worker", "controller", "node"];

/// `path` as it is seen from outside the file system that is mounted at `root`.
pub fn under(root: &Path, path: &str) -> PathBuf {
    root.join(path.trim_start_matches('/'))
}

/// Without `name`, the unit is the distribution's that is enabled, or else the first that exists.
pub fn read(profile: &'static Profile, root: &Path, name: Option<&str>) -> Result<Service> {
    let units = match name.map(|name| name.trim_end_matches(".service")) {
        Some(name) => Vec::from_iter(unit(root, name)?.map(|unit| (name.to_owned(), unit))),
        None => installed(profile, root)?,
    };
    let mut units = units.into_iter();
    let Some((name, unit)) = units.next() else {
        let mut service = configured(Service::new(profile, None, Unit::default()), root)?;
        let scripts = profile.services.iter().map(|name| under(root, INIT_SCRIPTS).join(name));
        if let Some(script) = files::existing(scripts)?.pop() {
            service.add_doubt(format!("{} starts it", script.display()));
        }
        return Ok(service);
    };
    let mut service = configured(Service::new(profile, Some(name), unit), root)?;
    for (name, unit) in units {
        service.rivals.extend(is_enabled(root, &name).then(|| name.clone()));
        let other = configured(Service::new(profile, None, unit), root);
        if !other.is_ok_and(|other| other.doubt().is_none() && other.data_dir() == service.data_dir()) {
            service.add_doubt(format!("the unit {name} may run it with another folder"));
        }
    }
    Ok(service)
}

/// The units that run a node of the distribution, under its own names or any other. Enabled ones are first.
fn installed(profile: &'static Profile, root: &Path) -> Result<Vec<(String, Unit)>> {
    let mut units = Vec::new();
    for name in profile.services {
        units.extend(unit(root, name)?.map(|unit| ((*name).to_owned(), unit)));
    }
    for name in other_names(profile, root)? {
        // A unit that is named after the program may hide it in a script, and then says its role.
        let says_role = name.starts_with(profile.name) && ROLE_ENDINGS.iter().any(|end| name.ends_with(end));
        let found = unit(root, &name)?.filter(|unit| says_role || unit.runs_node_of(profile.name));
        units.extend(found.map(|unit| (name, unit)));
    }
    // RKE2 ships both units, and a recovery disables the server's for a while.
    let is_of_its_role =
        |name: &str| profile.services.last() == Some(&name) && has_control_plane(profile, root, name);
    sort_by_rank(&mut units, |(name, _)| {
        if is_enabled(root, name) {
            0
        } else if is_of_its_role(name) {
            1
        } else {
            2_u8
        }
    });
    Ok(units)
}

fn has_control_plane(profile: &'static Profile, root: &Path, name: &str) -> bool {
    read(profile, root, Some(name)).is_ok_and(|service| {
        let folder = under(root, &service.data_dir());
        profile.layout.control_plane_traces.iter().any(|trace| folder.join(trace).exists())
    })
}

/// The further units that mention the program. Only the administrator's own are searched by their text.
fn other_names(profile: &Profile, root: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for folder in UNIT_FOLDERS.into_iter().filter(|_| !profile.services.is_empty()) {
        for path in files::list(&under(root, folder))? {
            let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".service")) else {
                continue;
            };
            let mentions_it = || {
                folder == UNIT_FOLDERS[0] && files::read(&path).is_ok_and(|text| text.contains(profile.name))
            };
            if !profile.services.contains(&name) && (name.contains(profile.name) || mentions_it()) {
                names.insert(name.to_owned());
            }
        }
    }
    Ok(names)
}

fn configured(mut service: Service, root: &Path) -> Result<Service> {
    let profile = service.profile;
    let Some(main) = service.config_file() else { return Ok(service) };
    let mut paths = vec![under(root, &main)];
    if profile.family == Family::Supervised {
        if Some(main.as_str()) != profile.config_file && !files::exists(&paths[0])? {
            service.add_doubt("the configuration file that it names is missing".to_owned());
        }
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
        // Drop-ins for `a-b` also come from `a-.service.d` and `service.d`.
        let stems = [name].into_iter().chain(name.rmatch_indices('-').map(|(dash, _)| &name[..=dash]));
        for drop_in_folder in stems.map(|stem| format!("{stem}.service.d")).chain(["service.d".to_owned()]) {
            for path in files::list(&folder.join(drop_in_folder))? {
                if path.extension().is_some_and(|extension| extension == "conf") {
                    drop_ins.entry(path.file_name().map(ToOwned::to_owned)).or_insert(path);
                }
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
        if path.contains(['%', '*', '?', '[']) {
            unit.doubt = Some("it names an environment file by a pattern".to_owned());
        }
        text_file(under(root, &path))?.map_or(Ok(()), |file| unit.apply_environment(file))?;
    }
    if unit.executable().is_some_and(|path| is_shell_script(&under(root, path))) {
        unit.doubt = Some("its command is a shell script".to_owned());
    }
    Ok(Some(unit))
}

fn is_shell_script(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_read =
        path.is_file() && File::open(path).and_then(|file| file.take(128).read_to_end(&mut start)).is_ok();
    let start = String::from_utf8_lossy(&start);
    let interpreter = start.lines().next().and_then(|line| line.strip_prefix("#!"));
    is_read && interpreter.is_some_and(|line| line.split_whitespace().any(|word| word.ends_with("sh")))
}

/// `None` also for a unit that is masked, by a link to /dev/null.
fn text_file(path: PathBuf) -> Result<Option<TextFile>> {
    if path.read_link().is_ok_and(|target| target == Path::new("/dev/null")) {
        return Ok(None);
    }
    Ok(files::read_if_present(&path)?.map(|content| TextFile { path, content }))
}
