//! Bindings generated from the contract.
//!
//! A component must implement every export of its worlds, so each optional interface has a
//! world of its own. Imports need no such care: the linker drops those that are never called.

#![allow(missing_docs)]

pub use resources::purvey::provider::{
    account, configuration, grants, sql, statements, tools, types,
};

pub mod resources {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "
            package purvey:sdk;
            world resources {
                include purvey:provider/provider@0.1.0;
                import purvey:provider/grants@0.1.0;
                import purvey:provider/sql@0.1.0;
                import purvey:provider/statements@0.1.0;
                import purvey:provider/tools@0.1.0;
            }
        ",
        generate_all,
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_resources",
    });
}

pub mod completion {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "
            package purvey:sdk;
            world completion {
                export purvey:provider/completion@0.1.0;
            }
        ",
        with: {
            "purvey:provider/types@0.1.0": crate::bindings::types,
            "purvey:provider/completion@0.1.0": generate,
        },
        pub_export_macro: true,
        export_macro_name: "export_completion",
    });
}

pub mod ranges {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "
            package purvey:sdk;
            world ranges {
                export purvey:provider/ranges@0.1.0;
            }
        ",
        with: {
            "purvey:provider/types@0.1.0": crate::bindings::types,
            "purvey:provider/ranges@0.1.0": generate,
        },
        pub_export_macro: true,
        export_macro_name: "export_ranges",
    });
}

pub mod sections {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "
            package purvey:sdk;
            world sections {
                export purvey:provider/sections@0.1.0;
            }
        ",
        with: {
            "purvey:provider/types@0.1.0": crate::bindings::types,
            "purvey:provider/sections@0.1.0": generate,
        },
        pub_export_macro: true,
        export_macro_name: "export_sections",
    });
}
