//! Jira writes an export in its user's language. These are its Spanish, Portuguese, French and
//! German words, in that order.

use unicode_normalization::UnicodeNormalization;

use crate::exchange::columns::{Words, look_up};
use crate::keyword::normalise;

/// East Asian text has brackets and spaces of full width, which this makes plain.
fn plain(name: &str) -> String {
    let name = normalise(&String::from_iter(name.nfkc()));
    name.trim_end_matches(':').to_owned()
}

fn has_blocking_links(plain_name: &str) -> bool {
    plain_name.ends_with("(blocks)") || plain_name.ends_with("(blocker)")
}

pub fn has_links_of_unknown_direction(name: &str) -> bool {
    has_blocking_links(&plain(name)) && english(name).is_none()
}

/// Returns the English name of a column that has another.
pub fn english(name: &str) -> Option<&'static str> {
    let name = &plain(name);
    let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
    // What stands in brackets is not translated.
    if name.ends_with("(start_date)") {
        Some("Start date")
    } else if name.ends_with("(epic_link)") {
        Some("Custom field (Epic Link)")
    } else if name.ends_with("(parent_link)") {
        Some("Custom field (Parent Link)")
    } else if !has_blocking_links(name) {
        look_up(COLUMNS, name)
    } else if has_any(&["inward", "entra", "intern", "eingehend", "内", "內"]) {
        Some("Inward issue link (Blocks)")
    } else if has_any(&[
        "outward",
        "sali",
        "saída",
        "sortant",
        "extern",
        "ausgehend",
        "外",
    ]) {
        Some("Outward issue link (Blocks)")
    } else {
        None
    }
}

const COLUMNS: Words = &[
    ("Summary", "resumen, resumo, résumé, zusammenfassung"),
    (
        "Issue key",
        "key, work item key, clave de incidencia, chave da item, chave do item, clé de ticket, \
         vorgangsschlüssel",
    ),
    (
        "Issue id",
        "work item id, id de la incidencia, id da item, id do item, id de ticket, vorgangs id",
    ),
    (
        "Issue Type",
        "work type, tipo de incidencia, tipo de item, type de ticket, vorgangstyp",
    ),
    ("Description", "descripción, descrição, beschreibung"),
    (
        "Project key",
        "clave del proyecto, chave do projeto, clé de projet, projektschlüssel",
    ),
    ("Status", "estado, état"),
    (
        "Status Category",
        "categoría de estado, categoria do status, catégorie détat, statuskategorie",
    ),
    ("Resolution", "resolución, resolução, résolution, lösung"),
    ("Priority", "prioridad, prioridade, priorité, priorität"),
    (
        "Assignee",
        "persona asignada, responsável, personne assignée, zugewiesene person, bearbeiter",
    ),
    ("Labels", "etiquetas, étiquettes, stichwörter"),
    (
        "Due date",
        "fecha de vencimiento, data limite, date déchéance, fälligkeitsdatum",
    ),
    ("Created", "creada, criado, création, erstellt"),
    (
        "Updated",
        "actualizada, atualizado(a), atualizado, mise à jour, aktualisiert",
    ),
    ("Resolved", "resuelta, resolvido, résolu, erledigt"),
    ("Parent", "principal, pai, übergeordnet"),
    ("Parent key", "clave principal, chave pai, clé parent"),
    ("Comment", "comentario, comentário, commentaire, kommentar"),
];

/// The statuses of Jira's standard workflows, and their categories.
pub const STATUSES: Words = &[
    (
        "new",
        "por hacer, tareas por hacer, abierta, en curso, en revisión, \
         itens pendentes, tarefas pendentes, a fazer, aberto, em andamento, em análise, \
         à faire, a faire, ouvert, en cours, revue en cours, \
         zu erledigen, offen, in arbeit, wird ausgeführt",
    ),
    (
        "resolved",
        "listo, finalizada, hecho, resuelta, cerrada, concluído, itens concluídos, resolvido, \
         fechado, terminé, terminé(e), résolu, fermé, fertig, erledigt, geschlossen",
    ),
    ("cancelled", GIVEN_UP),
];

pub const GIVEN_UP: &str = "no se hará, cancelada, cancelado, duplicada, duplicado, \
    não será feito, ne sera pas fait, annulé, doublon, wird nicht erledigt, abgebrochen, duplikat";

pub const UNRESOLVED: &str =
    "unresolved, sin resolver, no resuelta, não resolvido, non résolu, nicht erledigt";

pub const PRIORITIES: Words = &[
    ("urgent", "muy alta, mais alta, la plus élevée, höchste"),
    ("high", "alta, haute, élevée, hoch"),
    ("normal", "media, média, moyenne, mittel"),
    (
        "low",
        "baja, muy baja, baixa, mais baixa, basse, faible, niedrig, niedrigste",
    ),
];
